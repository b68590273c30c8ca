package cistern;

/** What a commit did. The order is that of the format's own numbers. */
public enum Operation {
  REBUILD,
  ROLLBACK,
  HOLD,
  RELEASE,
  COLLECT,
  APPEND,
  DELETE,
  COMPACT,
  FORGET,
  /** One that a later release knows. */
  OTHER
}
