# Triggers that fire on the target too. Their functions, in t/workload/schema.sql, keep both ends equal.
package DdlGate::Workload::Kinds::Triggers;

use strict;
use warnings;

sub _firing
{
	my ($create) = @_;

	return "$create; ALTER TABLE {table} ENABLE [[ALWAYS|ALWAYS|REPLICA]] TRIGGER {new_trigger}";
}

sub words
{
	return (new_trigger => sub { $_[0]->new_part(trigger => qw(g0 g1 g2 g3)) });
}

sub kinds
{
	my $events = '[[INSERT|UPDATE|DELETE|INSERT OR UPDATE OR DELETE]]';
	my $row    = "CREATE TRIGGER {new_trigger} [[BEFORE|AFTER]] $events ON {table} FOR EACH ROW";

	return (
		[ 'plain',            1, _firing("$row EXECUTE FUNCTION public.plain()") ],
		[ 'security definer', 1, _firing("$row EXECUTE FUNCTION public.definer()") ],
		[ 'SET clause',       1, _firing("$row EXECUTE FUNCTION public.with_setting()") ],
		[
			'condition', 1,
			_firing('CREATE TRIGGER {new_trigger} AFTER UPDATE ON {table} FOR EACH ROW
				WHEN (OLD.note IS DISTINCT FROM NEW.note) EXECUTE FUNCTION public.plain()')
		],
		[
			'transition table', 1,
			_firing('CREATE TRIGGER {new_trigger} AFTER
				[[INSERT ON {table:plain} REFERENCING NEW|UPDATE ON {table:plain} REFERENCING OLD|DELETE ON {table:plain} REFERENCING OLD]]
				TABLE AS changed FOR EACH [[ROW|STATEMENT]] EXECUTE FUNCTION public.transition()')
		],
		[
			'deferred', 1,
			_firing("CREATE CONSTRAINT TRIGGER {new_trigger} AFTER $events ON {table} INITIALLY DEFERRED
				FOR EACH ROW EXECUTE FUNCTION public.[[plain|definer]]()")
		],
		[ 'truncate', 1, _firing('CREATE TRIGGER {new_trigger} AFTER TRUNCATE ON {table} EXECUTE FUNCTION public.plain()') ],
		[
			'changing the row', 1,
			'CREATE TRIGGER {new_trigger} BEFORE INSERT OR UPDATE ON {table:plain} FOR EACH ROW
			 EXECUTE FUNCTION public.lower_note(); ALTER TABLE {table} ENABLE ALWAYS TRIGGER {new_trigger}', 'edits_rows'
		],
		[ 'disable', 1, 'ALTER TABLE {table} [[DISABLE|ENABLE]] TRIGGER [[{trigger}|USER]]' ],
		[ 'rename',  1, 'ALTER TRIGGER {trigger} ON {trigger.owner} RENAME TO {new_trigger}' ],
		[ 'drop',    3, 'DROP TRIGGER {trigger} ON {trigger.owner}' ],
		[
			'rule', 0.5,
			'CREATE RULE r AS ON DELETE TO {table} DO ALSO INSERT INTO public.scratch VALUES (0);
			 ALTER TABLE {table} [[ENABLE ALWAYS|ENABLE REPLICA|DISABLE]] RULE r; DELETE FROM {table} WHERE {some_rows};
			 DROP RULE r ON {table}'
		],
		[
			'event trigger', 0.4,
			'DROP EVENT TRIGGER IF EXISTS on_ddl;
			 CREATE EVENT TRIGGER on_ddl ON [[ddl_command_start|ddl_command_end|sql_drop|table_rewrite]]
			 EXECUTE FUNCTION public.on_ddl(); ALTER EVENT TRIGGER on_ddl ENABLE ALWAYS', 'superuser', 'exclusive'
		]);
}

1;
