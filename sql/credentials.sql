CREATE EXTENSION ddlgate;

-- An alias has one password in each domain, in any letter case, and it is not stored in clear.
SELECT ddlgate.add_credential('starter', 'sesame');
SELECT ddlgate.add_credential('STARTER', 'sesame again');
SELECT ddlgate.add_credential('starter', 'sesame', domain => 'hr');
SELECT domain, alias, position('sesame' IN decode(secret, 'hex')) AS clear_at
FROM ddlgate.credential ORDER BY domain;

SELECT ddlgate.drop_credential('Starter', 'HR');
SELECT ddlgate.drop_credential('starter', 'hr');
SELECT domain, alias FROM ddlgate.credential;

SELECT ddlgate.add_credential('starter', NULL);
SELECT ddlgate.add_credential('', 'sesame');

-- Equal passwords cannot be told by their encrypted text.
SELECT ddlgate.encrypt_password('sesame') <> ddlgate.encrypt_password('sesame') AS differs,
       ddlgate.encrypt_password('sesame', 'aes128', 'default') ~ '^[0-9A-F]+$' AS is_hex;

SELECT ddlgate.encrypt_password('sesame', 'BLOWFISH');
SELECT ddlgate.encrypt_password('AES256', 'sesame');
SELECT ddlgate.encrypt_password('sesame', key_name => 'shop');

DROP EXTENSION ddlgate;
