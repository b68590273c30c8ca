package cistern.internal.format;

/** A reference to a whole object. */
public record Reference(String path, int length, int crc) {
  public static Reference to(String path, byte[] contents) {
    return new Reference(path, contents.length, Crc.of(contents, 0, contents.length));
  }
}
