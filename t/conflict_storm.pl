# Two ends, three, and a ring of three write the same 20 keys while their links are paused and killed.
# DDLGATE_SEEDS lists the seeds to run.
use strict;
use warnings;

use DdlGate;
use DdlGate::Mesh;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $script = PostgreSQL::Test::Utils::tempdir() . '/storm.sql';
append_to_file($script, <<'SQL');
\set k random(1, 20)
\set other random(1, 20)
\set kind random(1, 6)
\set v random(1, 1000000)
SELECT public.storm(:kind, :k, :other, :v);
SQL

my $schema = <<'SQL';
CREATE TABLE item (id int PRIMARY KEY, v int, body text);
ALTER TABLE item ALTER body SET STORAGE EXTERNAL;
CREATE TABLE counter (id int PRIMARY KEY, n bigint NOT NULL);
INSERT INTO counter SELECT generate_series(1, 20), 0;
CREATE TABLE added (n int);
CREATE FUNCTION storm(kind int, k int, other int, x int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	CASE kind
	WHEN 1 THEN INSERT INTO item VALUES (k, x, repeat(x::text, 500)) ON CONFLICT DO NOTHING;
	WHEN 2 THEN UPDATE item SET v = x WHERE id = k;
	WHEN 3 THEN DELETE FROM item WHERE id = k;
	WHEN 4 THEN UPDATE item SET id = other WHERE id = k;
	WHEN 5 THEN INSERT INTO item VALUES (k, x) ON CONFLICT (id) DO UPDATE SET v = x;
	ELSE UPDATE counter SET n = n + x WHERE id = k; INSERT INTO added VALUES (x);
	END CASE;
EXCEPTION WHEN unique_violation OR deadlock_detected THEN NULL;
END $$;
SQL

sub disturb
{
	my ($mesh) = @_;
	my @links = $mesh->links;
	my ($source, $target) = @{ $links[ rand @links ] };
	my @calls = (
		"ddlgate.stop_replicat('$source')",
		"ddlgate.start_replicat('$source')",
		"pg_terminate_backend(pid) FROM ddlgate.status WHERE name = '$source'",
		'pg_sleep(0.05)');

	return $mesh->on($target => 'SELECT ' . $calls[ rand @calls ]);
}

sub storm
{
	my ($mesh, $ends, $seed) = @_;
	my @writers = map {
		IPC::Run::start(
			[   'pgbench', '--no-vacuum', '--client=2', '--rate=400', '--time=1', "--file=$script",
				'--random-seed=' . (1000 * $seed + ord), $mesh->node($_)->connstr('app') ],
			'>', '/dev/null')
	} @$ends;

	srand $seed;
	disturb($mesh) for 1 .. 25;
	$_->finish or die "pgbench failed\n" for @writers;
	$mesh->resume;
	$mesh->settle;
	return;
}

sub overtake
{
	my ($mesh) = @_;

	$mesh->on(d => q{SELECT ddlgate.stop_replicat('c')});
	$mesh->on(c => 'ALTER TABLE item ADD late int');
	sync($mesh->node('e'), 'c');
	$mesh->on(e => 'INSERT INTO item (id, late) VALUES (99, 4)');
	wait_until($mesh->node('d'), q{SELECT last_error ~ 'no column "late" yet' FROM ddlgate.status WHERE name = 'e'}, 't');
	$mesh->resume;
	$mesh->settle;
	return is($mesh->on(d => 'SELECT late FROM item WHERE id = 99'), 4, 'a row waits for its column');
}

for my $shape ([ [qw(a b)], 0 ], [ [qw(c d e)], 0 ], [ [qw(f g h)], 1 ])
{
	my ($ends, $ring) = @$shape;
	my $mesh = DdlGate::Mesh->new(
		ends     => $ends,
		ring     => $ring,
		conf     => 'deadlock_timeout = 20ms',
		extract  => "TABLE public.counter, GETBEFORECOLS (ON UPDATE ALL);\nAUTOCDR",
		replicat => "AUTOCDR\nMAP public.counter, TARGET public.counter, RESOLVECONFLICT (UPDATEROWEXISTS, (DEFAULT, USEDELTA));");

	$mesh->on($ends->[0] => $schema);
	$mesh->settle;
	for my $seed (split q{ }, $ENV{DDLGATE_SEEDS} // 1)
	{
		storm($mesh, $ends, $seed);
		my @rows = map { $mesh->on($_ => 'SELECT id, v, md5(body) FROM item ORDER BY 1; TABLE counter ORDER BY 1') } @$ends;
		is_deeply(\@rows, [ ($rows[0]) x @rows ], "@$ends are equal after seed $seed");
		is($mesh->on($ends->[0] => 'SELECT sum(n) = (SELECT sum(n) FROM added) FROM counter'), 't', 'and the counters add up');
	}
	cmp_ok($mesh->on($ends->[0] => 'SELECT count(DISTINCT type) FROM ddlgate.conflicts'), '>=', 3, 'there were conflicts');
	overtake($mesh) if $ends->[0] eq 'c';
	$mesh->node($_)->stop('immediate') for @$ends;
}

done_testing();
