# Macros, OBEY and INCLUDE, the text as written, and check_params.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use PostgreSQL::Test::Utils;
use Test::More;

my $pair   = DdlGate::Pair->new;
my $target = $pair->{target};
my $root   = $target->data_dir;

sub refusal
{
	my ($params) = @_;

	return sql_error($target, q{SELECT ddlgate.set_params('rep', } . quote_literal($params) . ')');
}

mkdir "$root/$_" or die "$_: $!" for qw(prm prm/dirprm);
append_to_file("$root/prm/dirprm/lib.mac", "\xEF\xBB\xBF" . <<'TEXT' =~ s/\n/\r\n/gr);
-- Shared by all replicats.
MACRO #stamp
BEGIN
op = @GETENV ("GGHEADER", "OPTYPE"), note = '#stamp'
END;
MACRO #keep
PARAMS (#from, #to)
BEGIN
MAP public.#from, TARGET public.#to, INSERTALLRECORDS,
COLMAP (USEDEFAULTS, #STAMP());
END;
MACRO #broken
BEGIN
NONSENSE
END;
TEXT
append_to_file("$root/prm/login.oby", "USERID ogg, PASSWORD hunter2\n");
append_to_file("$root/prm/self.oby",  "OBEY self.oby\n");
symlink "$root/postgresql.conf", "$root/prm/link.oby" or die "link: $!";

like(refusal('OBEY login.oby'), qr/parameter_directory is not set/, 'no file is read without the setting');
$pair->target(q{ALTER SYSTEM SET ddlgate.parameter_directory = 'prm'; SELECT pg_reload_conf()});
wait_until($target, 'SHOW ddlgate.parameter_directory', 'prm');

my $written = "INCLUDE ./dirprm/lib.mac\nOBEY login.oby\n-- The past.\nMAP public.a, TARGET public.a;\n#keep (a, a_past)";
$pair->both('CREATE TABLE a (id int PRIMARY KEY)');
$pair->target('CREATE TABLE a_past (id int, op text, note text)');
$pair->rules($written);
$pair->source('INSERT INTO a VALUES (1)');
$pair->target_is('TABLE a_past', '1|INSERT|#stamp', 'macros from a library make rules');
is($pair->target(q{SELECT ddlgate.get_written_params('rep')}), "$written\nMAP *.*, TARGET *.*;",
	'the text is kept as it was written');
$pair->rules("MACROCHAR \$\nMACRO \$who BEGIN hunter2 END;\nUSERID ogg, PASSWORD \$who");
unlike($pair->target(q{SELECT ddlgate.get_written_params('rep')}), qr/hunter2/, 'but for passwords');

like(refusal("INCLUDE dirprm/lib.mac\n\n#broken()"),
	qr{line 3, at line 14 of file "dirprm/lib.mac" in macro #broken: .*NONSENSE},
	'an error names file, line and macro');
like(refusal("INCLUDE dirprm/lib.mac\n#keep (a)"), qr/takes 2 arguments, not 1/, 'arguments are counted');
like(refusal("OBEY $_"), qr/no such file under/, "$_ is not read")
  for '../postgresql.conf', "$root/postgresql.conf", 'link.oby', 'absent.oby';
like(refusal($_), qr/nested more than 16 deep/, 'nesting has a limit')
  for 'OBEY self.oby', "MACRO #m BEGIN #m() END;\n#m()";
like(
	refusal(join("\n", map { "MACRO #m$_ BEGIN " . ('#m' . ($_ + 1) . '() ') x 10 . 'END;' } 1 .. 12) . "\n#m1()"),
	qr/more than 100,000 times|more than 4 MB/, 'and so has expansion');

my $before = $pair->target(q{SELECT ddlgate.get_params('rep')});
is($pair->target(<<'SQL'), "1|notice\n2|error\n3|error\n5|error\n6|error", 'check_params lists every problem');
SELECT line, level FROM ddlgate.check_params('replicat', 'USERID ogg
SPECIALRUN
MAP a.b, TARGET c.d, SQLEXEC (ID x, QUERY ''select 1'');
MAP a.c, TARGET c.e;
MAP a.d, TARGET c.f, EVENTACTIONS (SHELL ''ls'');
OBEY absent.oby')
SQL
is($pair->target(q{SELECT ddlgate.get_params('rep')}), $before, 'and changes nothing');
like(refusal('SPECIALRUN'), qr/initial_load/, 'SPECIALRUN points to the load');
like(refusal('SQLEXEC \'select 1\''), qr/replica trigger|\@SQL/, 'SQLEXEC to what stands for it');

$pair->rules('DDL INCLUDE ALL EXCLUDE SOURCECATALOG other OBJNAME public.* EXCLUDE SOURCECATALOG app OBJNAME public.c');
$pair->source(q{SELECT ddlgate.add_param('ext', 'DDL INCLUDE ALL'); CREATE TABLE b (); CREATE TABLE c ()});
$pair->target_is(q{SELECT to_regclass('b'), to_regclass('c')}, 'b|', 'SOURCECATALOG in a clause');

done_testing();
