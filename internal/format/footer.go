package format

// Magic ends every data file. Its last byte is not 0, so a reader can detect a truncated mapping, which reads as
// zeros.
const Magic = "CISTERN\n"

// footerBytes is the length of a data file's footer.
const footerBytes = 16 + len(Magic)

// Footer returns the footer of a data file with that root.
func Footer(root Extent) (footer []byte) {
	for _, field := range []uint32{root.Offset, root.Length, root.CRC, Version} {
		footer = le.AppendUint32(footer, field)
	}
	return append(footer, Magic...)
}
