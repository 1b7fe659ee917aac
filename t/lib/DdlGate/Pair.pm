# A source and a target that are made to differ, and checks of what the replicat then does.
package DdlGate::Pair;

use strict;
use warnings;

use DdlGate;
use Test::More;

# Takes the options of replicate(). By default the source's DDL stays there.
sub new
{
	my ($class, %option) = @_;
	my $self = bless { source => new_server('source'), target => new_server('target') }, $class;

	replicate($self->{source}, $self->{target}, extract => 'TABLE *.*;', %option);
	return $self;
}

sub source
{
	my ($self, $script) = @_;

	return sql($self->{source}, $script);
}

sub target
{
	my ($self, $script) = @_;

	return sql($self->{target}, $script);
}

sub both
{
	my ($self, $script) = @_;

	$self->source($script);
	$self->target($script);
	return;
}

# The replicat's parameters from now on, beside a like-to-like MAP.
sub rules
{
	my ($self, $params) = @_;
	my $text = quote_literal("$params\nMAP *.*, TARGET *.*;");

	sync($self->{target}) if $self->target('SELECT state FROM ddlgate.status') !~ /abended|stopped/;
	$self->target("SELECT ddlgate.set_params('rep', $text)");
	return;
}

# Starts the replicat again, after a script on the target if one is given.
sub resume
{
	my ($self, $script) = @_;

	$self->target(($script // q{}) . "; SELECT ddlgate.start_replicat('rep')");
	return;
}

sub skip_transaction
{
	my ($self) = @_;

	$self->target(q{SELECT ddlgate.skip_transaction('rep')});
	return;
}

# A query's rows on the target after a sync, separated by spaces.
sub rows
{
	my ($self, $query) = @_;

	return $self->target("CALL ddlgate.wait_for_sync('rep'); $query") =~ s/\n/ /gr;
}

sub target_is
{
	my ($self, $query, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($self->rows($query), $expected, $name);
}

# Both sides have the same rows in a table, or in anything else that can follow FROM.
sub agree
{
	my ($self, $table, $name) = @_;
	my $query = "SELECT t::text FROM $table t ORDER BY 1";
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($self->rows($query), $self->source($query) =~ s/\n/ /gr, $name);
}

# After a script on the source, the replicat abends with such an error, which is returned.
sub abends
{
	my ($self, $script, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$self->source($script);
	my $error = wait_for_abend($self->{target});
	like($error, $pattern, $name);
	return $error;
}

1;
