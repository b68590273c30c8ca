package cistern;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A table in a local directory: SPEC.md, section 10.8. */
final class DirectoryStore implements Store {
  /** The JVM reads through a native buffer as long as the read, which each thread then keeps. */
  private static final int READ_BYTES = 128 << 10;

  /**
   * Closing any descriptor of a file drops all the process's locks on it, so threads must take
   * turns. A string literal is one object even for copies of this class in other class loaders.
   */
  private static final Object PROCESS_MUTEX = "cistern: current.lock";

  private final Path root;

  DirectoryStore(Path root) {
    this.root = root.toAbsolutePath();
  }

  @Override
  public InputStream open(String name) throws IOException {
    return Files.newInputStream(root.resolve(name));
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    try (FileChannel file = FileChannel.open(root.resolve(name))) {
      int filled = 0;
      while (filled < into.length) {
        int length = Math.min(READ_BYTES, into.length - filled);
        int read = file.read(ByteBuffer.wrap(into, filled, length), offset + filled);
        if (read < 0) {
          throw new EOFException(name);
        }
        filled += read;
      }
    }
  }

  @Override
  public Optional<ByteBuffer> map(String name) throws IOException {
    try (FileChannel file = FileChannel.open(root.resolve(name))) {
      long size = Math.min(file.size(), Integer.MAX_VALUE);
      return Optional.of(file.map(FileChannel.MapMode.READ_ONLY, 0, size));
    }
  }

  @Override
  public Upload create(String name) throws IOException {
    Path path = root.resolve(name);
    while (true) {
      try {
        makeDirectory(path.getParent());
        return new FileUpload(name, FileChannel.open(path, CREATE_NEW, WRITE));
      } catch (NoSuchFileException e) {
        // Another task's clean-up may remove the directory while it is empty.
        if (!Files.isDirectory(root) || Files.isSymbolicLink(path.getParent())) {
          throw e;
        }
      }
    }
  }

  @Override
  public void delete(String name) throws IOException {
    Path path = root.resolve(name);
    Files.deleteIfExists(path);
    if (path.getParent().equals(root) || path.getParent().getParent().equals(root)) {
      return;
    }
    try {
      Files.deleteIfExists(path.getParent());
    } catch (DirectoryNotEmptyException e) {
      // A write's directory goes with its last object.
    }
  }

  @Override
  public void checkSwap() throws IOException {
    makeDirectory(root);
    locked(() -> true);
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    return locked(
        () -> {
          Path temporary = root.resolve("current.tmp");
          try {
            if (!Arrays.equals(expected, readPointer())) {
              return false;
            }
            Files.deleteIfExists(temporary);
            try (FileChannel file = FileChannel.open(temporary, CREATE_NEW, WRITE)) {
              Channels.newOutputStream(file).write(replacement);
              file.force(true);
            }
          } catch (IOException e) {
            throw new UnchangedException("preparing " + temporary + ": " + e, e);
          }
          Files.move(temporary, root.resolve(POINTER), StandardCopyOption.ATOMIC_MOVE);
          try {
            sync(root);
          } catch (IOException e) {
            throw new NotDurableException("syncing " + root + ": " + e, e);
          }
          return true;
        });
  }

  @Override
  public String toString() {
    return root.toString();
  }

  private interface Action {
    boolean run() throws IOException;
  }

  private boolean locked(Action action) throws IOException {
    synchronized (PROCESS_MUTEX) {
      boolean held = false;
      try (FileChannel lock = FileChannel.open(root.resolve("current.lock"), CREATE, WRITE)) {
        held = lock.lock().isValid();
        return action.run();
      } catch (IOException e) {
        throw held ? e : new UnchangedException("locking " + root + ": " + e, e);
      }
    }
  }

  private byte @Nullable [] readPointer() throws IOException {
    try {
      return Files.readAllBytes(root.resolve(POINTER));
    } catch (NoSuchFileException e) {
      return null;
    }
  }

  /** Makes a directory, and any above it, so that each would outlast a crash. */
  private static void makeDirectory(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      makeDirectory(directory.getParent());
      Files.createDirectories(directory);
      sync(directory.getParent());
    }
  }

  private static void sync(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory)) {
      channel.force(true);
    } catch (IOException e) {
      // Some network mounts have no such call for a directory. Java gives only errno's text.
      if (!"Invalid argument".equals(e.getMessage())
          && !"Operation not supported".equals(e.getMessage())) {
        throw e;
      }
    }
  }

  private final class FileUpload implements Upload {
    private final String name;
    private final FileChannel file;
    private boolean finishing;

    FileUpload(String name, FileChannel file) {
      this.name = name;
      this.file = file;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      Channels.newOutputStream(file).write(bytes, offset, length);
    }

    @Override
    public void finish() throws IOException {
      finishing = true;
      file.force(true);
      file.close();
      // Whoever made these directories may not have synced them yet.
      for (Path path = root.resolve(name); !path.equals(root); path = path.getParent()) {
        sync(path.getParent());
      }
    }

    @Override
    public void close() throws IOException {
      file.close();
      if (!finishing) {
        delete(name);
      }
    }
  }
}
