-- Passwords

CREATE TABLE ddlgate.credential (
    domain text NOT NULL,
    alias text NOT NULL,
    secret text NOT NULL,
    PRIMARY KEY (domain, alias)
);
COMMENT ON TABLE ddlgate.credential IS
    'passwords for DEFAULTUSERPASSWORDALIAS, encrypted with this server''s key';
SELECT pg_catalog.pg_extension_config_dump('ddlgate.credential', '');

CREATE FUNCTION ddlgate.add_credential(alias text, password text,
                                       domain text DEFAULT 'OracleGoldenGate')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_add_credential';
COMMENT ON FUNCTION ddlgate.add_credential IS
    'store a password for DEFAULTUSERPASSWORDALIAS, or replace the one that the alias has';

CREATE FUNCTION ddlgate.drop_credential(alias text, domain text DEFAULT 'OracleGoldenGate')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_drop_credential';
COMMENT ON FUNCTION ddlgate.drop_credential IS 'remove a password from the credential store';

CREATE FUNCTION ddlgate.encrypt_password(password text, algorithm text DEFAULT 'AES256',
                                         key_name text DEFAULT 'DEFAULT')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_encrypt_password';
COMMENT ON FUNCTION ddlgate.encrypt_password IS 'encrypt a password for DEFAULTUSERPASSWORD';

REVOKE ALL ON FUNCTION ddlgate.add_credential, ddlgate.drop_credential, ddlgate.encrypt_password
    FROM PUBLIC;

