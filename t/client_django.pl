# Django migrates its built-in apps forwards and backwards on a replicated source.
use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use IPC::Run ();
use Test::More;

my $source = new_server('source');
my $target = new_server('target');
my $TABLES = q{SELECT count(*) FROM pg_tables WHERE schemaname = 'public'};

local @ENV{qw(PGHOST PGPORT PYTHONPATH DJANGO_SETTINGS_MODULE)} =
  ($source->host, $source->port, 't/clients', 'django_settings');

# Runs Python, in which manage() is manage.py, and returns what it prints.
sub django
{
	my ($code) = @_;
	my $prelude = 'import django; django.setup(); from django.core.management import call_command as manage';

	IPC::Run::run([ '/usr/bin/python3', '-c', "$prelude\n$code" ], '>', \my $out)
	  or croak "Django failed: $code";
	return $out;
}

replicate($source, $target);

django(<<'PYTHON');
manage("migrate", "auth", "0001")
from django.db import connection
connection.cursor().execute("""INSERT INTO auth_user VALUES
    (DEFAULT, '!', now(), false, 'early', '', '', '', false, true, now())""")
manage("migrate")
from django.contrib.auth.models import Permission, User
User.objects.create_user("late").user_permissions.set(Permission.objects.all())
PYTHON
same_ok($source, $target, 'forwards, with rows between the migrations');
is(sql($target, 'SELECT count(*) FROM auth_user'), 2, 'both users have arrived');

django(<<'PYTHON');
from django.contrib.auth.models import User
User.objects.filter(last_login=None).delete()
for app in "admin", "flatpages", "redirects", "sessions", "sites", "auth", "contenttypes":
    manage("migrate", app, "zero")
PYTHON
same_ok($source, $target, 'backwards');
is(sql($target, $TABLES), 1, 'only the table of migrations is left');

# psycopg2 sends plain queries, so the same migrations are run again by a client that prepares them.
my $script = django(<<'PYTHON');
from django.db.migrations.loader import MigrationLoader
graph = MigrationLoader(None).graph
for name in "contenttypes", "auth", "sessions":
    for app, migration in graph.forwards_plan(graph.leaf_nodes(name)[0]):
        if app == name:
            manage("sqlmigrate", app, migration)
PYTHON
ok( IPC::Run::run([qw(pgbench --no-vacuum --protocol=extended --transactions=1 --file=- app)], '<', \$script),
	'the migrations run over the extended protocol');
same_ok($source, $target, 'forwards again');
is(sql($target, $TABLES), 9, 'with the tables of those three apps');

done_testing;
