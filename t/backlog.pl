# Decoding a backlog in runs of records sends what decoding it one by one does.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = (new_server('source'), new_server('target'));

replicate($source, $target);
for my $runs (qw(on off))
{
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	sql($source, <<~"SQL");
		ALTER SYSTEM SET ddlgate.decode_in_runs = $runs;
		SELECT pg_reload_conf();
		CREATE TABLE runs_$runs (n int, body text);
		DO \$\$
		BEGIN
			FOR i IN 1 .. 60 LOOP
				INSERT INTO runs_$runs SELECT i, repeat(md5(n::text), i) FROM generate_series(1, 100) n;
				EXECUTE format('ALTER TABLE runs_$runs ADD c%s int DEFAULT %s', i, i);
				IF i % 7 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
			END LOOP;
		END \$\$;
		DELETE FROM runs_$runs WHERE n % 5 = 0;
		SQL
	wait_until($source, 'SHOW ddlgate.decode_in_runs', $runs);
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	same_ok($source, $target, "decode_in_runs = $runs");
}

done_testing;
