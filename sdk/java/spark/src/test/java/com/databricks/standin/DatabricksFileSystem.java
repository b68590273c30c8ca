package com.databricks.standin;

import cistern.testing.OpaqueFileSystem;

/** A stand-in, known for Databricks' by its package. */
public final class DatabricksFileSystem extends OpaqueFileSystem {}
