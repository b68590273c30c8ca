//go:build unix && !linux

package extsort

func adviseHugePages([]byte) {}
