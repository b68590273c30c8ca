// Package readtest holds the tests that read a table in every way: through each tier, a server and each encoder.
// They are apart from package reader's own, whose imports would reach the go.sum of every service that uses it.
package readtest
