# A switchover reverses the rules, and refuses beforehand what it could not do.
use strict;
use warnings;

use DdlGate;
use DdlGate::Switchover qw(switchover_call takes_writes);
use DdlGate::Verify     qw(finds_ok);
use Test::More;

my ($old, $new) = map { new_server($_) } qw(old new);
my $EXTRACT  = "DDL INCLUDE MAPPED\nTABLE *.*;";
my $REPLICAT = "DDL INCLUDE MAPPED\nMAPEXCLUDE a.skipped;\nMAP a.t, TARGET b.renamed, KEYCOLS (id);\nMAP a.*, TARGET b.*;\nMAP public.*, TARGET *.*;";
my $call     = switchover_call($old, $new);

sql($_, 'CREATE ROLE maker; GRANT CREATE ON DATABASE app TO maker; GRANT CREATE ON SCHEMA public TO maker') for $old, $new;
sql($old, <<'SQL');
SET ROLE maker;
CREATE SCHEMA a;
CREATE TABLE a.t (id int PRIMARY KEY, v text);
CREATE TABLE a.u (id int);
CREATE TABLE a.skipped (id int);
CREATE TABLE ledger (id int);
SQL
replicate($old, $new, initial_load => 'all', run_as => 'maker', extract => $EXTRACT, replicat => $REPLICAT);
sync($new);

sub refused
{
	my ($script, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(sql_error($new, $script), $pattern, $name);
}

sub set_params
{
	my ($node, $process, $text) = @_;

	return sql($node, "SELECT ddlgate.set_params('$process', " . quote_literal($text) . ')');
}

for my $rule ('MAP a.u, TARGET b.u, COLMAP (USEDEFAULTS, id = 1);', "IGNOREDELETES\nMAP a.u, TARGET b.u;\nGETDELETES",
	'MAP x.*, TARGET b.all;', 'MAP x.*, TARGET y.old_*;', q{DDLSUBST 'int' WITH 'bigint'})
{
	set_params($new, 'rep', "$rule\n$REPLICAT");
	refused($call, qr/cannot switch over: the rule .* cannot be reversed/, 'refused: ' . $rule =~ s/\n/ /gr);
}
set_params($new, 'rep', "MAP a.u, TARGET public.ledger;\n$REPLICAT");
refused($call, qr/public.ledger takes the rows of several/, 'two tables into one');
set_params($new, 'rep', $REPLICAT);
set_params($old, 'ext', "TABLE a.t, COLSEXCEPT (v);\n$EXTRACT");
refused(switchover_call($old, $new, 'dry_run => true'), qr/WARNING: +problem: .*COLSEXCEPT/, 'a dry run warns');
set_params($old, 'ext', $EXTRACT);

refused("ALTER TABLE b.u ADD own int; $call", qr/b.u has a column that the source lacks/, 'a column of its own');
sql($new, 'ALTER TABLE b.u DROP own');
refused($call =~ s/user=postgres/user=ddlgate_login/r, qr/not a superuser/, 'a login without the rights');
refused(switchover_call($new, $new), qr/admin_conninfo does not lead to the source/, 'the wrong source');
refused(switchover_call($old, $old), qr/reverse_conninfo does not lead to this database/, 'the wrong way back');
refused($call =~ s/user=ddlgate_login/user=nobody/r, qr/for the way back: .*"nobody" does not exist/, 'a way back that fails');
refused(switchover_call($old, $new, q{timeout => '0'}), qr/must be positive/, 'no time');
refused("SELECT ddlgate.stop_replicat('rep'); $call", qr/is stopped/, 'a stopped replicat');
sql($new, q{SELECT ddlgate.start_replicat('rep')});
is(sql($_, 'SELECT count(*) FROM ddlgate.process'), 1, 'nothing was changed on ' . $_->name) for $old, $new;

sql($new, $call);
is(sql($old, q{SELECT ddlgate.get_params('rep'), run_as FROM ddlgate.replicat}), <<'TEXT' . '|maker', 'the rules are reversed');
DDL INCLUDE MAPPED
MAPEXCLUDE b.skipped;
MAP b.renamed, TARGET a.t, KEYCOLS (id);
MAP b.*, TARGET a.*;
MAP public.*, TARGET public.*;
TEXT
sql($new, q{SET ROLE maker; INSERT INTO b.renamed VALUES (1, 'back'); CREATE TABLE b.more AS SELECT 1 AS id});
sync($old);
is(sql($old, 'SELECT v FROM a.t JOIN a.more USING (id)'), 'back', 'and lead to the old names');

sql($old, switchover_call($new, $old));
sql($old, q{UPDATE a.t SET v = 'forth'; INSERT INTO a.skipped VALUES (1)});
finds_ok($new, q{}, 'reversed again, they are as they were');
is(sql($new, 'SELECT v FROM b.renamed'), 'forth', 'with the new names');

sql($_, "CREATE DATABASE twin;\n\\connect twin\nCREATE EXTENSION ddlgate") for $old, $new;
replicate($old, $new, extract_name => 'rep', source_db => 'twin', target_db => 'twin');
sql($_->[1], switchover_call(@{$_}) =~ s/''app''/twin/gr, 'twin') for [ $old, $new ], [ $new, $old ], [ $new, $old ];
sql($old, 'CREATE TABLE t AS SELECT 1', 'twin');
same_ok($old, $new, 'an extract and a replicat of one name, there and back', source_db => 'twin', target_db => 'twin');

done_testing();
