package cistern;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The objects of one table, by their relative, slash-separated names. It is safe for any number of
 * threads, and its {@code toString} says where the table is.
 *
 * <p>A store needs no closing. For S3, see {@code cistern.s3.S3Store}, in the module cistern-s3.
 *
 * <p>An absent object is a {@link java.nio.file.NoSuchFileException}, and nothing else may be.
 */
public interface Store {
  /** The name of the only object that is ever replaced. */
  String POINTER = "current.json";

  /** The table in a local directory, which need not exist yet. Its data files are mapped. */
  static Store directory(Path directory) {
    return new DirectoryStore(directory);
  }

  /** Opens an object to be read from its start to its end. */
  InputStream open(String name) throws IOException;

  /** Fills {@code into} from {@code offset} on, or throws {@link java.io.EOFException}. */
  void read(String name, long offset, byte[] into) throws IOException;

  /** Maps a whole object into memory, in a store that can. */
  default Optional<ByteBuffer> map(String name) throws IOException {
    return Optional.empty();
  }

  /**
   * Starts an object, under a name that has never been used. The one exception is {@code
   * turn.json}, which writers create and delete to take turns: if it is there, it is best to fail.
   */
  Upload create(String name) throws IOException;

  /** Deletes an object, if it is there. */
  void delete(String name) throws IOException;

  /**
   * Proves that {@link #swapPointer} is safe here. A writer asks before it writes any data.
   *
   * @throws CisternException {@code UNSUPPORTED}, if writes can only be staged here
   */
  void checkSwap() throws IOException;

  /**
   * Replaces the pointer, durably, only if it holds exactly the {@code expected} bytes, or is
   * absent when they are null.
   *
   * @return false if it was refused, as a retry may be by its own first attempt
   * @throws UnchangedException if it failed, and surely changed nothing
   * @throws NotDurableException if the pointer was replaced, but a crash may undo that
   * @throws IOException if the pointer may have been replaced, or may yet be
   */
  boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException;

  /** An object on its way to the store, for one thread. */
  interface Upload extends Closeable {
    /** Adds bytes, which are copied or sent before it returns. */
    void write(byte[] bytes, int offset, int length) throws IOException;

    /** Makes the object whole and durable. */
    void finish() throws IOException;

    /** Discards the object, unless {@link #finish} was called. */
    @Override
    void close() throws IOException;
  }

  /** A swap can be seen, and may not last. Reading the pointer again cannot settle that. */
  final class NotDurableException extends IOException {
    private static final long serialVersionUID = 1;

    public NotDurableException(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /** A swap failed in a way that cannot have changed the pointer. */
  final class UnchangedException extends IOException {
    private static final long serialVersionUID = 1;

    public UnchangedException(String message, Throwable cause) {
      super(message, cause);
    }
  }
}
