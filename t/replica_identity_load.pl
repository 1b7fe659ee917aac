# A replica identity that an extract overrode is the same on a loaded target as on a streamed one.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $streamed, $loaded) = map { new_server($_) } qw(source streamed loaded);
my $tables = <<'SQL';
CREATE TABLE ?_plain (id int);
CREATE TABLE ?_nothing (id int);
ALTER TABLE ?_nothing REPLICA IDENTITY NOTHING;
CREATE TABLE ?_gone (id int NOT NULL);
CREATE UNIQUE INDEX ?_gone_i ON ?_gone (id);
ALTER TABLE ?_gone REPLICA IDENTITY USING INDEX ?_gone_i;
DROP INDEX ?_gone_i;
CREATE TABLE ?_keycols (id int NOT NULL, code int);
CREATE UNIQUE INDEX ?_keycols_i ON ?_keycols (id);
ALTER TABLE ?_keycols REPLICA IDENTITY USING INDEX ?_keycols_i;
SQL
my $keycols = "TABLE public.a_keycols, KEYCOLS (code);\nTABLE public.b_keycols, KEYCOLS (code);";

# The identities of the tables gone, keycols, nothing and plain, from before and after add_extract.
sub identities_are
{
	my ($expected, $name) = @_;

	for my $target ($streamed, $loaded)
	{
		sync($target);
		is(sql($target, <<~'SQL'), $expected x 2, $target->name . ": $name");
			SELECT string_agg(relreplident::text, '' ORDER BY relname)
			FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
			SQL
	}
	return;
}

sql($source, $tables =~ s/[?]/a/gr);
replicate($source, $streamed, extract => "DDL INCLUDE ALL\n$keycols\nTABLE *.*;", initial_load => 'all');
sync($streamed);
sql($source, $tables =~ s/[?]/b/gr);
sql($loaded,
	    q{SELECT ddlgate.add_replicat('rep', }
	  . quote_literal(conninfo($source))
	  . qq{, 'ext', 'DDL INCLUDE ALL\nMAP *.*, TARGET *.*;', initial_load => 'all')});
identities_are('fffd', 'an overridden choice is FULL');

sql($source, "ALTER TABLE $_ ADD PRIMARY KEY (id)") for map { ("a_$_", "b_$_") } qw(plain nothing gone);
identities_are('fffd', 'and stays so when a key comes');

sql($source, qq{SELECT ddlgate.set_params('ext', 'DDL INCLUDE ALL\nTABLE *.*;')});
identities_are('fifd', 'a choice that is put back is put back on the target');
same_ok($source, $_, $_->name . ' equals the source') for $streamed, $loaded;

done_testing();
