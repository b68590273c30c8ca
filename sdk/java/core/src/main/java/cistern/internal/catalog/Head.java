package cistern.internal.catalog;

import cistern.internal.format.Manifest;

/** The current version, and the bytes of the pointer that led to it. */
public record Head(byte[] pointer, Version version) {
  public Manifest manifest() {
    return version.manifest();
  }
}
