# Statements for a partial copy: they plant a secret, and make things depend on an excluded table.
package DdlGate::Workload::Kinds::Secrets;

use strict;
use warnings;

sub kinds
{
	my $vault = q{INSERT INTO public.%s VALUES ({n}, 'hush-{n}') ON CONFLICT DO NOTHING};

	return map { [ @{$_}, 'partial' ] } (
		[ 'plant',               20, q{UPDATE {table} SET note = 'hush-' || id WHERE {some_rows}}, 'rows' ],
		[ 'plant in a default',  1,  q{ALTER TABLE {table:top} ALTER note SET DEFAULT 'hush-{n}'} ],
		[
			'plant in a new column', 1,
			q{ALTER TABLE {table:top} ADD pin text NOT NULL DEFAULT [['hush-{n}'|concat('hush-', random())]]}
		],
		[ 'plant in the vault',  4,  sprintf($vault, 'vault'), 'rows' ],
		[
			'rename the mask', 1,
			q{ALTER TABLE {table:top} RENAME note TO remark; UPDATE {table} SET remark = 'hush-' WHERE {some_rows};
			  ALTER TABLE {table} RENAME remark TO note}
		],
		[
			'rename the filter', 1,
			'ALTER TABLE {table:top} RENAME id TO ident; UPDATE {table} SET ident = (ident + 1) % 300 WHERE ident = {n};
			 ALTER TABLE {table} RENAME ident TO id'
		],
		[
			'rename the vault', 1,
			'ALTER TABLE public.vault RENAME TO safe; ' . sprintf($vault, 'safe') . '; ALTER TABLE public.safe RENAME TO vault'
		],
		[ 'check the mask',     1, q{ALTER TABLE {table} ADD CHECK (note !~ '^[0-9a-f]+$' OR length(note) <> 32) NOT VALID} ],
		[ 'refer to the vault', 1, 'ALTER TABLE {table:plain} ADD {new_column} int REFERENCES public.vault' ],
		[ 'view the vault',     1, 'CREATE VIEW {new_view} AS SELECT t.note FROM {table} t JOIN public.vault USING (id)' ]);
}

1;
