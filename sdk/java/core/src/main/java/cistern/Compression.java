package cistern;

/** How blocks are compressed. The order is that of the format's own numbers. */
public enum Compression {
  NONE,
  ZSTD
}
