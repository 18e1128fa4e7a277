package d2o.config;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import d2o.core.settings.Setting;
import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An account that the server, or a program that it starts, must switch to. Each look-up is empty if the process
 * already runs as it should.
 *
 * @param position null for the default account
 */
public record User(@Nullable Position position, String name, int uid, int gid) {
    /** The value of the {@code user} directive. */
    public static final Setting<Optional<Node>> SETTING = Setting.withDefault(Optional.empty());

    /** Whether the server is embedded in another program, and so stays who it is. */
    public static final Setting<Boolean> STAYS = Setting.withDefault(false);

    private static final String DEFAULT = "nobody";

    /** {@code struct passwd} starts with two pointers and the two ids. */
    private static final int UID_OFFSET = 16;

    private static final int GID_OFFSET = 20;
    private static final int MAX_NAME_BYTES = 4096;

    public static Optional<User> ofServer(Scope scope) {
        Optional<Node> configured = scope.get(SETTING);
        if (configured.isPresent()) return named(configured.get());
        boolean isRoot = !System.getProperty("os.name").startsWith("Windows") && currentId() == 0;
        return isRoot ? named(DEFAULT) : Optional.empty();
    }

    /** The account that this process has yet to give up root for. */
    public static Optional<User> toBecome(Scope scope) {
        return scope.get(STAYS) ? Optional.empty() : ofServer(scope).filter(_ -> currentId() == 0);
    }

    public static Optional<User> named(Node name) {
        return lookUp(name.position(), name.text());
    }

    public static Optional<User> named(String name) {
        return lookUp(null, name);
    }

    public static Optional<User> withId(int uid) throws IOException {
        if (uid == currentId()) return Optional.empty();
        MemorySegment entry = Libc.pointer("getpwuid", Long.BYTES, uid);
        if (entry.address() == 0) throw new IOException("there is no user with the id " + uid);
        return named(entry.get(ADDRESS, 0).reinterpret(MAX_NAME_BYTES).getString(0));
    }

    /** The id under which the server takes requests, whether or not it has given up root yet. */
    public static int idOfServer(Scope scope) {
        int current = currentId();
        return current == 0 ? ofServer(scope).map(User::uid).orElse(0) : current;
    }

    public static int currentId() {
        try {
            return Libc.call("geteuid");
        } catch (IOException e) {
            throw error(null, "cannot tell who this process is: " + e.getMessage());
        }
    }

    private static Optional<User> lookUp(@Nullable Position position, String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment entry = Libc.pointer("getpwnam", GID_OFFSET + Integer.BYTES, arena.allocateFrom(name));
            if (entry.address() == 0) throw error(position, "there is no user named \"" + name + '"');
            User user = new User(position, name, entry.get(JAVA_INT, UID_OFFSET), entry.get(JAVA_INT, GID_OFFSET));
            return user.uid == currentId() ? Optional.empty() : Optional.of(user);
        } catch (IOException e) {
            throw error(position, "cannot look up \"" + name + "\": " + e.getMessage());
        }
    }

    /** Gives up root for good. The C library, unlike the bare system calls, changes every thread of the process. */
    public void become() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("initgroups", arena.allocateFrom(name), gid);
            Libc.call("setgid", gid);
            Libc.call("setuid", uid);
        }
    }

    public ConfigError cannotSwitch(IOException cause) {
        return error(position, "cannot switch to \"" + name + "\": " + ConfigError.reason(cause));
    }

    private static ConfigError error(@Nullable Position position, String reason) {
        return new ConfigError(position, reason).in("user");
    }
}
