-- A pgbench script: one transaction of random changes, and now and then a concurrent index.
\set first random(0, 999999999)
\set second random(0, 999999999)
BEGIN;
SELECT change(:first);
INSERT INTO ledger (choice) VALUES (:first);
SELECT change(:second);
\if :second % 20 = 0
ROLLBACK;
\else
COMMIT;
\endif

\if :client_id = 0 AND :first % 40 = 0
CREATE INDEX CONCURRENTLY IF NOT EXISTS accounts_by_balance ON accounts (balance);
\elif :client_id = 0 AND :first % 40 = 1
DROP INDEX CONCURRENTLY IF EXISTS accounts_by_balance;
\endif
