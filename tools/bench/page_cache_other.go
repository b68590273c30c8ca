//go:build !linux

package main

import "fmt"

func dropFromPageCache(string) error {
	return fmt.Errorf("%w: only Linux lets a program empty the page cache of a file", errUnavailable)
}
