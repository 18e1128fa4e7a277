package d2o.cli.root;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNullElse;

import d2o.config.User;
import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/**
 * Refuses the paths that the server's user has a say in. Whoever may change a folder on the way can put a link there,
 * and so lead root to any file at all. What passes cannot be changed by that user, so it is safe to open afterwards.
 */
final class PathGuard {
    private static final Path ROOT = Path.of("/");
    private static final int MAX_LINKS = 40;
    private static final int MAX_GROUPS = 65_536;
    private static final int STICKY = 0x200;
    private static final int GROUP_WRITE = 0x10;
    private static final int OTHERS_WRITE = 0x2;

    private final User user;
    private final List<Integer> groups;

    PathGuard(User user) throws IOException {
        this.user = user;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ids = arena.allocate(JAVA_INT, MAX_GROUPS);
            MemorySegment count = arena.allocateFrom(JAVA_INT, MAX_GROUPS);
            Libc.call("getgrouplist", arena.allocateFrom(user.name()), user.gid(), ids, count);
            this.groups = Arrays.stream(ids.toArray(JAVA_INT), 0, count.get(JAVA_INT, 0))
                    .boxed()
                    .toList();
        }
    }

    /** The file that a path leads to. */
    Path file(Path path) throws IOException {
        return walk(path, false);
    }

    /** As {@link #file}, for one that root takes orders from: its content must be out of reach too. */
    Path trustedFile(Path path) throws IOException {
        Path file = file(path);
        if (mayWrite(file)) throw refusal(file);
        return file;
    }

    /** As {@link #file}, but the last name may be in the user's hands. The caller must not follow a link there. */
    Path name(Path path) throws IOException {
        return walk(path, true);
    }

    /** Checks that what root creates at this path stays as it is. */
    void requireSafeToCreate(Path path) throws IOException {
        Path folder = file(path.toAbsolutePath().resolveSibling("."));
        if (owns(folder) || (mayWrite(folder) && !has(folder, STICKY))) throw refusal(folder);
    }

    private Path walk(Path path, boolean takesAnyLastName) throws IOException {
        Deque<String> rest = new ArrayDeque<>();
        path.toAbsolutePath().forEach(name -> rest.add(name.toString()));
        Path at = ROOT;
        int links = 0;
        while (!rest.isEmpty()) {
            String name = rest.pop();
            if (name.equals("..")) at = requireNonNullElse(at.getParent(), ROOT);
            if (name.equals("..") || name.equals(".")) continue;
            Path next = at.resolve(name);
            if (mayReplace(at, next)) {
                if (takesAnyLastName && rest.isEmpty()) return next;
                throw refusal(at);
            }
            if (!Files.isSymbolicLink(next)) {
                at = next;
                continue;
            }
            if (++links > MAX_LINKS) throw new IOException("Too many levels of symbolic links");
            Path target = Files.readSymbolicLink(next);
            if (target.isAbsolute()) at = ROOT;
            for (int i = target.getNameCount() - 1; i >= 0; i--)
                rest.push(target.getName(i).toString());
        }
        return at;
    }

    /** In a sticky folder, such as /tmp, others' entries are safe, unless they may be the user's own hard links. */
    private boolean mayReplace(Path folder, Path entry) throws IOException {
        if (!mayWrite(folder)) return false;
        if (owns(folder) || !has(folder, STICKY) || !Files.exists(entry, NOFOLLOW_LINKS)) return true;
        return owns(entry) || (!Files.isDirectory(entry, NOFOLLOW_LINKS) && attribute(entry, "nlink") > 1);
    }

    /** With an access control list, the group's bits are the most that any of its entries allows. */
    private boolean mayWrite(Path file) throws IOException {
        return owns(file)
                || has(file, OTHERS_WRITE)
                || (has(file, GROUP_WRITE) && (groups.contains(attribute(file, "gid")) || hasAccessList(file)));
    }

    private boolean owns(Path file) throws IOException {
        return attribute(file, "uid") == user.uid();
    }

    private static boolean has(Path file, int modeBit) throws IOException {
        return (attribute(file, "mode") & modeBit) != 0;
    }

    private static int attribute(Path file, String name) throws IOException {
        return (int) Files.getAttribute(file, "unix:" + name, NOFOLLOW_LINKS);
    }

    private static boolean hasAccessList(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attribute = arena.allocateFrom("system.posix_acl_access");
            return Libc.call("lgetxattr", arena.allocateFrom(file.toString()), attribute, MemorySegment.NULL, 0L) > 0;
        } catch (IOException _) {
            return false;
        }
    }

    private IOException refusal(Path unsafePath) {
        return new IOException("it takes root, and root does not trust %s, which the user \"%s\" may change"
                .formatted(unsafePath, user.name()));
    }
}
