"""A Django project of the built-in apps alone. libpq's variables say where its database is."""

SECRET_KEY = "not secret"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "app"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
SITE_ID = 1
USE_TZ = True
INSTALLED_APPS = [
    f"django.contrib.{app}"
    for app in ("admin", "auth", "contenttypes", "flatpages", "redirects", "sessions", "sites")
]
# The admin app asks for templates and middleware, which migrations do not use.
SILENCED_SYSTEM_CHECKS = [f"admin.E{number}" for number in range(400, 412)]
