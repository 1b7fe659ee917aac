# DDL that was rolled back to a savepoint leaves catalog rows whose places later DDL takes.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
replicate($source, $target);

sql($source, 'CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)');
for my $case ([ t => 'COMMIT' ], [ u => q{PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'} ])
{
	my ($table, $end) = @{$case};
	my $script = join q{}, map { <<~"SQL" } 1 .. 40;
		SAVEPOINT s;
		ALTER TABLE $table ADD gone text DEFAULT 'gone';
		ROLLBACK TO s;
		INSERT INTO $table (id) VALUES ($_);
		ALTER TABLE $table ADD c$_ int DEFAULT $_;
		SQL

	sql($source, "BEGIN; $script $end");
	same_ok($source, $target, "each row is decoded with the columns of its moment, before $end");
}

done_testing();
