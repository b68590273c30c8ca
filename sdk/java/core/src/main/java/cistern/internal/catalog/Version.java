package cistern.internal.catalog;

import cistern.internal.format.Manifest;
import cistern.internal.format.Reference;

/** A manifest, and where it is. */
public record Version(Reference reference, Manifest manifest) {}
