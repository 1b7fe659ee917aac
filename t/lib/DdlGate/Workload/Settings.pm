# Settings that change how a value is printed or read, or how a statement is understood.
package DdlGate::Workload::Settings;

use strict;
use warnings;

use DdlGate::Workload::Dice qw(chance one_of);
use Exporter                qw(import);

our @EXPORT_OK = qw(odd_setting odd_defaults);

my %ANYWHERE = (
	array_nulls                 => ['off'],
	bytea_output                => ['escape'],
	check_function_bodies       => ['off'],
	datestyle                   => [ 'SQL, DMY', 'German', 'Postgres, MDY', 'SQL, YMD' ],
	default_toast_compression   => ['pglz'],
	enable_indexscan            => ['off'],
	enable_seqscan              => ['off'],
	extra_float_digits          => [ -15, -3, 0 ],
	intervalstyle               => [qw(sql_standard iso_8601 postgres_verbose)],
	quote_all_identifiers       => ['on'],
	search_path                 => [qw(s0 s1 pg_catalog)],
	standard_conforming_strings => ['off'],
	timezone                    => [qw(Asia/Kolkata America/St_Johns Pacific/Kiritimati Europe/Dublin)],
	timezone_abbreviations      => [qw(India Australia)],
	transform_null_equals       => ['on'],
	work_mem                    => ['64kB'],
	xmloption                   => ['document']);

my %IN_A_TRANSACTION = (%ANYWHERE, client_encoding => ['LATIN1'], synchronous_commit => ['off']);

# What may follow SET LOCAL.
sub odd_setting
{
	my $name = one_of(sort keys %IN_A_TRANSACTION);

	return "$name = '" . one_of(@{ $IN_A_TRANSACTION{$name} }) . q{'};
}

# A script that gives the database "app" about half of the settings.
sub odd_defaults
{
	return join q{}, map { "ALTER DATABASE app SET $_ = '" . one_of(@{ $ANYWHERE{$_} }) . "';\n" }
	  grep { chance(0.5) } sort keys %ANYWHERE;
}

1;
