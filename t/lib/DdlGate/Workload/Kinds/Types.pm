# Enums, composite types and domains, which nest in one another and in arrays.
package DdlGate::Workload::Kinds::Types;

use strict;
use warnings;

sub words
{
	return (
		new_label     => sub { $_[0]->new_part(label     => map { "l$_" } 0 .. 9) },
		new_attribute => sub { $_[0]->new_part(attribute => map { "a$_" } 0 .. 4) },
		made_type     => sub { $_[0]->expand('[[{enum}|{composite}|{domain}]]') });
}

sub _enums
{
	my $alter = 'ALTER TYPE {enum}';

	return (
		[ 'create an enum', 1, q{CREATE TYPE {new_type} AS ENUM ('l1', 'l0', 'l2')} ],
		[ 'add a label',    2, "$alter ADD VALUE '{new_label}' [[|BEFORE '{label}'|AFTER '{label}']]" ],
		[ 'rename a label', 1, "$alter RENAME VALUE '{label}' TO '{new_label}'", 'exclusive', 'rename' ],
		[
			'swap labels', 1,
			"$alter RENAME VALUE '{label}' TO 'swapped'; $alter RENAME VALUE '{label2}' TO '{label}';
			 $alter RENAME VALUE 'swapped' TO '{label2}'", 'exclusive', 'rename'
		]);
}

sub _composites
{
	my $alter = 'ALTER TYPE {composite}';

	return (
		[ 'create a composite',  1, 'CREATE TYPE {new_type} AS (a0 {type}, a1 {type2})' ],
		[ 'add an attribute',    1, "$alter ADD ATTRIBUTE {new_attribute} {type}",           'exclusive', 'rename' ],
		[ 'drop an attribute',   1, "$alter DROP ATTRIBUTE {attribute}", 'exclusive', 'rename', 'reorders' ],
		[ 'rename an attribute', 1, "$alter RENAME ATTRIBUTE {attribute} TO {new_attribute}", 'exclusive', 'rename' ]);
}

sub _domains
{
	my $alter = 'ALTER DOMAIN {domain}';

	return (
		[ 'create a domain',         1, 'CREATE DOMAIN {new_type} AS {type} [[|DEFAULT {value}|CHECK (VALUE IS NULL OR true)]]' ],
		[ 'domain default',          1, "$alter [[SET DEFAULT {value}|SET DEFAULT {stable}|DROP DEFAULT]]" ],
		[ 'domain check',            1, "$alter ADD CHECK (length(VALUE::text) < 100000)", 'exclusive', 'rename' ],
		[ 'domain check not valid',  1, "$alter ADD CHECK (VALUE IS DISTINCT FROM {value}) NOT VALID", 'exclusive', 'rename' ],
		[ 'domain not null',         0.5, "$alter [[SET|DROP|DROP]] NOT NULL", 'exclusive', 'rename' ],
		[ 'validate a domain check', 1, "$alter VALIDATE CONSTRAINT {constraint:unchecked}", 'exclusive', 'rename' ],
		[ 'drop a domain check',     2, "$alter DROP CONSTRAINT {constraint}" ]);
}

sub kinds
{
	return (
		_enums(), _composites(), _domains(),
		[ 'rename',     0.4, 'ALTER TYPE {made_type} RENAME TO y{n}',       'exclusive', 'rename' ],
		[ 'set schema', 0.4, 'ALTER TYPE {made_type} SET SCHEMA {schema}', 'exclusive' ],
		[
			'swap', 0.4,
			'ALTER TYPE {enum} RENAME TO swapped; ALTER TYPE {composite} RENAME TO {enum.name};
			 ALTER TYPE {enum.schema}.swapped RENAME TO {composite.name}', 'exclusive'
		],
		[ 'drop', 0.6, 'DROP TYPE [[{enum:!tag}|{composite}|{domain}]] CASCADE', 'exclusive' ]);
}

1;
