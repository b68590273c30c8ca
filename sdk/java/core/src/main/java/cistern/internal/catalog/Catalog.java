package cistern.internal.catalog;

import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.internal.Errors.corrupt;

import cistern.CisternException;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.Parallel;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Pointer;
import cistern.internal.format.RangeIndex;
import cistern.internal.format.Reference;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/** Loads and stores a table's pointer, manifests and range indexes. */
public final class Catalog {
  private static final int MOST_REREADS = 32;

  /** Bounds what is read on the pointer's word alone. It is enough for 100,000 files. */
  private static final int MOST_HINTED_BYTES = 32 << 20;

  /** A manifest, the pointer that led to it, and its range indexes, oldest first. */
  public record Layers(byte[] pointer, Manifest manifest, List<RangeIndex> indexes) {}

  private final Store store;

  public Catalog(Store store) {
    this.store = store;
  }

  /** Empty at version 0. */
  public Optional<Head> head() {
    return withHead(head -> head);
  }

  /**
   * Reads something by way of the current version. If an object turns out to be missing or damaged
   * while the pointer has moved, it may only have been collected, so it starts over.
   */
  public <T> T withHead(Function<Optional<Head>, T> read) {
    return withHead(pointer(), read);
  }

  Optional<byte[]> pointer() {
    return load(Store.POINTER, Limits.METADATA_BYTES);
  }

  /** As {@link #withHead(Function)}, from a pointer that has just been read. */
  <T> T withHead(Optional<byte[]> first, Function<Optional<Head>, T> read) {
    return withPointer(first, pointer -> read.apply(pointer.map(this::follow)));
  }

  /**
   * The current version's manifest and range indexes: two round trips, if the pointer has hints.
   */
  public Layers currentLayers() {
    return withPointer(pointer(), pointer -> layersAt(required(pointer), Map.of(), true));
  }

  /**
   * Returns {@code before} itself, having read only the pointer, if that has not changed. Otherwise
   * a layer that both versions have is not read again, and has the very same range index.
   */
  public Layers currentLayers(Layers before, boolean useHints) {
    return withPointer(
        pointer(),
        pointer -> {
          if (Arrays.equals(required(pointer), before.pointer)) {
            return before;
          }
          Map<Reference, RangeIndex> known = new HashMap<>();
          for (int i = 0; i < before.indexes.size(); i++) {
            known.put(before.manifest.layers().get(i).index(), before.indexes.get(i));
          }
          return layersAt(required(pointer), known, useHints);
        });
  }

  private byte[] required(Optional<byte[]> pointer) {
    return pointer.orElseThrow(() -> Errors.noTable(store));
  }

  private <T> T withPointer(Optional<byte[]> first, Function<Optional<byte[]>, T> read) {
    Optional<byte[]> pointer = first;
    for (int rereads = 0; ; rereads++) {
      try {
        return read.apply(pointer);
      } catch (CisternException e) {
        if (e.reason() != CisternException.Reason.CORRUPT
            || rereads > 0 && !Backoff.pause(2L * rereads)) {
          throw e;
        }
        Optional<byte[]> now = pointer();
        if (Arrays.equals(now.orElse(null), pointer.orElse(null))) {
          throw e;
        }
        if (rereads == MOST_REREADS) {
          throw new CisternException(
              CisternException.Reason.STORE,
              store + " is too busy: it moved on each time that it was read",
              e);
        }
        pointer = now;
      }
    }
  }

  private Head follow(byte[] pointer) {
    return new Head(pointer, version(in(Store.POINTER, () -> Pointer.decode(pointer))));
  }

  private Layers layersAt(byte[] pointer, Map<Reference, RangeIndex> known, boolean useHints) {
    Reference reference = in(Store.POINTER, () -> Pointer.decode(pointer));
    List<Pointer.Hint> hints = new ArrayList<>(useHints ? Pointer.hints(pointer) : List.of());
    known.keySet().forEach(index -> hints.removeIf(hint -> hint.path().equals(index.path())));
    Map<Reference, byte[]> hinted = new ConcurrentHashMap<>();
    AtomicReference<Manifest> read = new AtomicReference<>();
    Parallel.both(
        () -> read.set(version(reference).manifest()),
        () -> Parallel.map(affordable(hints), hint -> loadHinted(hint, hinted)));
    Manifest manifest = read.get();
    return new Layers(
        pointer, manifest, layers(manifest.layers(), manifest.schema(), hinted, known));
  }

  private static List<Pointer.Hint> affordable(List<Pointer.Hint> hints) {
    List<Pointer.Hint> chosen = new ArrayList<>();
    int room = MOST_HINTED_BYTES;
    for (Pointer.Hint hint : hints) {
      if (hint.length() <= room) {
        room -= hint.length();
        chosen.add(hint);
      }
    }
    return chosen;
  }

  /**
   * Files the bytes under their true reference, so only a manifest that has it finds them. If this
   * fails and the range index is needed, the read that follows reports the error.
   */
  private boolean loadHinted(Pointer.Hint hint, Map<Reference, byte[]> into) {
    try {
      load(hint.path(), hint.length())
          .ifPresent(bytes -> into.put(Reference.to(hint.path(), bytes), bytes));
      return true;
    } catch (CisternException e) {
      return false;
    }
  }

  /** A version that {@code current} retains. */
  public Version retained(Version current, long number) {
    Manifest newest = current.manifest();
    if (number < newest.oldestVersion() || number > newest.version()) {
      throw Errors.of(
          NO_VERSION,
          "%s has no version %d: it retains %d to %d",
          store,
          number,
          newest.oldestVersion(),
          newest.version());
    }
    Version reached = current;
    while (reached.manifest().version() > number) {
      reached =
          version(
              reached.manifest().ancestors().stream()
                  .filter(older -> Names.versionOfManifest(older.path()) >= number)
                  .reduce((newer, older) -> older)
                  .orElseThrow());
    }
    return reached;
  }

  private Version version(Reference reference) {
    byte[] bytes = load(reference);
    return in(
        reference.path(),
        () -> {
          Manifest manifest = Manifest.decode(bytes);
          if (manifest.version() != Names.versionOfManifest(reference.path())) {
            throw corrupt("it is of version %d", manifest.version());
          }
          return new Version(reference, manifest);
        });
  }

  /** A version's range indexes, oldest first, read together. */
  public List<RangeIndex> layers(Manifest manifest) {
    return layers(manifest.layers(), manifest.schema(), Map.of(), Map.of());
  }

  /**
   * The range indexes of a write as a table by itself: its own, or those that its overlay names.
   */
  public List<RangeIndex> layers(RangeIndex write) {
    return write.overlay() == null
        ? List.of(write)
        : layers(write.overlay().layers(), write.schema(), Map.of(), Map.of());
  }

  private List<RangeIndex> layers(
      List<Manifest.Layer> layers,
      Schema table,
      Map<Reference, byte[]> loaded,
      Map<Reference, RangeIndex> known) {
    return Parallel.map(
        layers,
        layer -> {
          RangeIndex index =
              Objects.requireNonNullElseGet(
                  known.get(layer.index()), () -> rangeIndex(layer.index(), loaded));
          return in(
              layer.index().path(),
              () -> {
                if (index.overlay() != null) {
                  throw corrupt("it has an overlay, and so cannot be a layer");
                } else if (!Manifest.Layer.of(index, layer.index()).equals(layer)) {
                  throw corrupt("its id or its totals are not those of its reference");
                }
                Optional<String> misfit = Schemas.misfit(index.schema(), table, layer.rows() > 0);
                if (misfit.isPresent()) {
                  throw corrupt("%s", misfit.get());
                }
                return index;
              });
        });
  }

  private RangeIndex rangeIndex(Reference reference, Map<Reference, byte[]> loaded) {
    byte[] bytes = Objects.requireNonNullElseGet(loaded.get(reference), () -> load(reference));
    return in(reference.path(), () -> RangeIndex.decode(bytes));
  }

  /** The range index of a write, which need not be in any version. */
  public RangeIndex write(String writeId) {
    String path = Names.rangeIndex(writeId);
    byte[] bytes =
        load(path, Limits.METADATA_BYTES)
            .orElseThrow(() -> Errors.of(NO_VERSION, "%s has no write %s", store, writeId));
    return in(
        path,
        () -> {
          RangeIndex index = RangeIndex.decode(bytes);
          if (!index.write().writeId().equals(writeId)) {
            throw corrupt("it is of the write %s", index.write().writeId());
          }
          return index;
        });
  }

  /** Stores a new object, durably. */
  public Reference create(String path, byte[] contents) {
    try (Store.Upload upload = store.create(path)) {
      upload.write(contents, 0, contents.length);
      upload.finish();
    } catch (IOException e) {
      throw Errors.store("writing " + place(path), e);
    }
    return Reference.to(path, contents);
  }

  /**
   * Deletes objects that nothing will refer to, even for a thread that is being cancelled. It
   * returns false if any may be left, for collection.
   */
  public boolean discard(List<String> paths) {
    boolean interrupted = Thread.interrupted();
    try {
      return !Parallel.map(paths, this::delete).contains(false);
    } catch (CisternException e) {
      return false;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private boolean delete(String path) {
    try {
      store.delete(path);
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private byte[] load(Reference reference) {
    String path = reference.path();
    byte[] bytes =
        load(path, reference.length())
            .orElseThrow(() -> Errors.reading(place(path), new NoSuchFileException(path)));
    if (!Reference.to(path, bytes).equals(reference)) {
      throw corrupt("%s does not have the length and checksum of its reference", place(path));
    }
    return bytes;
  }

  private Optional<byte[]> load(String path, int mostBytes) {
    try (InputStream in = store.open(path)) {
      byte[] bytes = in.readNBytes(mostBytes + 1);
      if (bytes.length > mostBytes) {
        throw corrupt("%s is over %d bytes long", place(path), mostBytes);
      }
      return Optional.of(bytes);
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw Errors.store("reading " + place(path), e);
    }
  }

  private <T> T in(String path, Supplier<T> decode) {
    try {
      return decode.get();
    } catch (CisternException e) {
      throw e.at(place(path));
    }
  }

  private String place(String path) {
    return store + "/" + path;
  }
}
