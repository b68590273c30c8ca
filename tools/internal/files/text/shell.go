package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=+,@%-]+$`)

// ShellWord quotes s for a POSIX shell, if it needs it.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// TypeFlag returns the flag that gives a column a type, ready to paste.
func TypeFlag(column, typeName string) string { return "--type " + ShellWord(column+"="+typeName) }
