package d2o.dial;

import io.netty.resolver.HostsFileEntriesProvider;
import io.netty.resolver.ResolvedAddressTypes;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** The hosts file, which all loops share. Netty's own reader either never reads it again, or does so on a loop. */
final class HostsFile {
    private static final Duration MAX_AGE = Duration.ofSeconds(1);

    private record Entries(String version, Map<String, List<InetAddress>> ipv4, Map<String, List<InetAddress>> ipv6) {
        static final Entries NONE = new Entries("", Map.of(), Map.of());
    }

    private final Path file;
    private volatile Entries entries = Entries.NONE;
    private volatile long freshUntil = System.nanoTime();

    HostsFile(Path file) {
        this.file = file;
    }

    static Path ofSystem() {
        String windows = System.getenv("SystemRoot");
        return windows == null ? Path.of("/etc/hosts") : Path.of(windows, "system32", "drivers", "etc", "hosts");
    }

    boolean isFresh() {
        return freshUntil - System.nanoTime() > 0;
    }

    /** Reads the file if it has changed. This blocks. */
    synchronized void refresh() {
        if (isFresh()) return;
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            String version = attributes.lastModifiedTime() + " " + attributes.size() + " " + attributes.fileKey();
            if (!version.equals(entries.version())) {
                var parsed = HostsFileEntriesProvider.parser().parse(file.toFile(), StandardCharsets.UTF_8);
                entries = new Entries(version, parsed.ipv4Entries(), parsed.ipv6Entries());
            }
        } catch (NoSuchFileException _) {
            entries = Entries.NONE;
        } catch (IOException _) {
            // Such as a lack of descriptors. The last entries are better than none.
        }
        freshUntil = System.nanoTime() + MAX_AGE.toNanos();
    }

    /** Empty if the file does not have the name. */
    List<InetAddress> addressesOf(String host, ResolvedAddressTypes types) {
        Entries current = entries;
        String name = host.toLowerCase(Locale.ROOT);
        List<InetAddress> ipv4 = current.ipv4().getOrDefault(name, List.of());
        List<InetAddress> ipv6 = current.ipv6().getOrDefault(name, List.of());
        return switch (types) {
            case IPV4_ONLY -> ipv4;
            case IPV6_ONLY -> ipv6;
            case IPV4_PREFERRED -> Stream.concat(ipv4.stream(), ipv6.stream()).toList();
            case IPV6_PREFERRED -> Stream.concat(ipv6.stream(), ipv4.stream()).toList();
        };
    }
}
