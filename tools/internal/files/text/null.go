package text

import "slices"

// CopyNull is how PostgreSQL, MySQL and Hive write a null in text.
const CopyNull = `\N`

// LooksNull reports whether a value is one that programs or people write for a null. Only --null makes it one.
func LooksNull(s []byte) bool {
	return len(s) <= len("NULL") && isAnyOf(s, "NA", "N/A", "#N/A", "<NA>", "NaT", "NULL", "None", "-", CopyNull)
}

// Nulls are the texts that the user has named as nulls.
type Nulls []string

// Has reports whether a value is one of them.
func (n Nulls) Has(s []byte) bool {
	return slices.ContainsFunc(n, func(null string) bool { return null == string(s) })
}

// LooksNullError is about a value that is not of its type, and may stand for a null.
type LooksNullError struct {
	error
	Text string
}

func (e *LooksNullError) Unwrap() error { return e.error }

// perhapsNull marks the error about a value that looks null.
func perhapsNull(s []byte, err error) error {
	if LooksNull(s) {
		return &LooksNullError{err, string(s)}
	}
	return err
}
