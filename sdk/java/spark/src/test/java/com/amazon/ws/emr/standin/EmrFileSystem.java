package com.amazon.ws.emr.standin;

import cistern.testing.OpaqueFileSystem;

/** A stand-in, known for EMRFS by its package. */
public final class EmrFileSystem extends OpaqueFileSystem {}
