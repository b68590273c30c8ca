package cistern.read;

import cistern.internal.Parallel;

/** Chooses the threads that read the pieces which a caller is waiting for. */
interface Loader {
  /** The caller reads for itself, with help for a batch, and shares nothing with other callers. */
  Loader CALLER =
      new Loader() {
        @Override
        public <T> T load(Piece<T> piece) {
          return piece.read();
        }

        @Override
        public void finish(Batch batch) {
          while (!batch.isDone()) {
            Parallel.map(batch.wants(), Batch.Want::meet);
            batch.advance();
          }
        }
      };

  /** Waits for a piece that was not kept. */
  <T> T load(Piece<T> piece);

  /** Waits until the batch is done. */
  void finish(Batch batch);

  /** Is told how many keys were answered from memory, and how many had to wait for a piece. */
  default void countKeys(int hits, int misses) {}

  /** Is told of each read of a data file that is not mapped. */
  default void countFetch(int bytes) {}
}
