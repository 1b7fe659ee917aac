# The forms of ALTER TABLE that act on a constraint.
package DdlGate::Workload::Kinds::Constraints;

use strict;
use warnings;

sub kinds
{
	my $alter = 'ALTER TABLE {table}';
	my $deduplicate =
	  'DELETE FROM {table:plain,!keyed} a USING {table} b WHERE a.id = b.id AND a.ctid < b.ctid';

	return (
		[ 'primary key', 2, "$deduplicate; $alter ADD PRIMARY KEY (id[[||, note]]) [[||DEFERRABLE]]" ],
		[ 'unique',      1, "$alter ADD UNIQUE (id[[|, {column:extra}]]) [[|DEFERRABLE INITIALLY DEFERRED]]" ],
		[
			'using an index', 1,
			"$deduplicate; CREATE UNIQUE INDEX k{n} ON {table} (id); $alter ADD [[PRIMARY KEY|UNIQUE]] USING INDEX k{n}"
		],
		[ 'exclusion',          1, 'ALTER TABLE {table:leaf} ADD EXCLUDE (id WITH =)' ],
		[ 'check',              1, "$alter ADD CHECK (id < 1000 + {n})" ],
		[ 'check not valid',    1, "$alter ADD CHECK (id <> {n}) NOT VALID" ],
		[ 'check of the clock', 1, "$alter ADD {new_column} timestamptz DEFAULT now() CHECK ({new_column} <= now())" ],
		[ 'not null not valid', 1, "$alter ADD NOT NULL {column:extra} NOT VALID", 'since_18' ],
		[
			'foreign key', 1,
			"ALTER TABLE {table:plain} ADD {new_column} int REFERENCES {table2:keyed} ON DELETE [[CASCADE|SET NULL]]
			 ON UPDATE CASCADE; UPDATE {table} SET {new_column} = id WHERE id IN (SELECT id FROM {table2})"
		],
		[ 'alter',    1, "$alter ALTER CONSTRAINT {constraint:foreign} [[NOT DEFERRABLE|DEFERRABLE INITIALLY DEFERRED]]" ],
		[ 'validate', 1, "$alter VALIDATE CONSTRAINT {constraint:unchecked}" ],
		[ 'rename',   1, "$alter RENAME CONSTRAINT {constraint} TO k{n}" ],
		[ 'drop',     5, "$alter DROP CONSTRAINT {constraint} CASCADE" ]);
}

1;
