-- The stress test's workload: a few tables that are created, reshaped, written to and dropped.

-- No key, so a transaction that is applied twice shows as a row too many.
CREATE TABLE ledger (n bigserial, choice int, at timestamptz DEFAULT clock_timestamp());
CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL DEFAULT 0);
INSERT INTO accounts SELECT generate_series(0, 49);

-- In these, %1$I is a table, %2$I a column, %3$s a number, and %4$I another table.
CREATE TABLE changes (weight int, is_ddl boolean, statement text);
INSERT INTO changes VALUES
  (20, false, 'INSERT INTO %1$I (note) SELECT md5(n::text) FROM generate_series(1, %3$s %% 20) n'),
  (1, false, 'INSERT INTO %1$I (note) SELECT string_agg(md5(n::text), '''') FROM generate_series(1, 300) n'),
  (1, false, 'INSERT INTO %1$I (note) SELECT n FROM generate_series(1, 500) n'),
  (10, false, 'UPDATE %1$I SET amount = amount + 1 WHERE id %% 20 = %3$s %% 20'),
  (5, false, 'UPDATE %1$I SET %2$I = %3$s WHERE id %% 20 = %3$s %% 20'),
  (2, false, 'UPDATE %1$I SET id = -id WHERE id %% 50 = %3$s %% 50'),
  (5, false, 'DELETE FROM %1$I WHERE id %% 20 = %3$s %% 20'),
  (4, false, 'CREATE TABLE %1$I (id bigserial PRIMARY KEY, amount int DEFAULT 0, note text)'),
  (2, false, 'CREATE TABLE %1$I (id bigserial, amount int DEFAULT 0, note text)'),
  (1, true, 'DROP TABLE %1$I'),
  (1, true, 'TRUNCATE %1$I'),
  (2, true, 'ALTER TABLE %1$I RENAME TO %4$I'),
  (2, true, 'ALTER TABLE %1$I ADD COLUMN %2$I int DEFAULT %3$s'),
  (1, true, 'ALTER TABLE %1$I ADD COLUMN %2$I int DEFAULT random() * 1000'),
  (1, true, 'ALTER TABLE %1$I ADD COLUMN %2$I bigint DEFAULT extract(microseconds FROM now())'),
  (3, true, 'ALTER TABLE %1$I DROP COLUMN %2$I'),
  (1, true, 'ALTER TABLE %1$I RENAME COLUMN %2$I TO c0'),
  (1, true, 'ALTER TABLE %1$I ALTER COLUMN %2$I TYPE numeric USING %2$I + 1'),
  (1, true, 'ALTER TABLE %1$I ALTER COLUMN %2$I TYPE int USING random() * 1000'),
  (1, true, 'CREATE INDEX ON %1$I (%2$I)'),
  (1, true, 'COMMENT ON TABLE %1$I IS ''%3$s''');

-- Makes the change that a random number stands for. One that does not fit the tables as they are
-- now is rolled back, and so is one in ten of the others.
CREATE FUNCTION change(choice int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  subject text := 't' || choice % 5;
  chosen changes;
BEGIN
  SELECT changes.* INTO STRICT chosen FROM changes, generate_series(1, weight) n
  ORDER BY md5(statement || n || choice) LIMIT 1;

  IF chosen.is_ddl THEN
    EXECUTE format('LOCK TABLE %I', subject);
  END IF;
  EXECUTE format(chosen.statement, subject, 'c' || choice / 5 % 4, choice / 20 % 1000,
                 't' || choice / 20000 % 5);
  UPDATE accounts SET balance = balance + 1 WHERE id = choice % 50;
  IF choice / 100000 % 10 = 0 THEN
    RAISE EXCEPTION 'never mind';
  END IF;
EXCEPTION
  WHEN raise_exception OR deadlock_detected OR unique_violation OR undefined_table
    OR undefined_column OR duplicate_table OR duplicate_column OR duplicate_object THEN
    NULL;
END
$$;
