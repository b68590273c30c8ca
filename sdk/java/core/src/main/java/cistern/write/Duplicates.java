package cistern.write;

/** What to do with rows of one write that have the same key. */
public enum Duplicates {
  /** Fail, and name the key. */
  FAIL,
  /** Keep the one that was added first. */
  FIRST,
  /** Keep the one that was added last. */
  LAST
}
