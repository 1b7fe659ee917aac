# Turns the server's errcodes.txt into the rows of the table of conditions in error_codes.c.
#
# Left out are the classes that no rule may swallow (08 connection, 57 shutdown), 72, which later
# servers dropped, and 03, F0 and HV, whose SQLSTATEs will do.
$2 == "E" && NF == 4 && $1 !~ /^(#|03|08|57|72|F0|HV)/ {
	printf "{\"%s\", \"%s\"},\n", $1, $4
}
