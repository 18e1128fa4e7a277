package d2o.cli.process;

import d2o.config.Scope;
import d2o.core.service.Services;
import d2o.os.PrivilegedAction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The files behind a config, for {@code --watch}. It polls, which works through links, mounts and editors that save
 * by renaming.
 */
final class ConfigWatcher {
    static final Duration INTERVAL = Duration.ofMillis(200);

    private static final Pattern FILE_AND_LINE = Pattern.compile("([^\\s:'\"]+):\\d+");

    private final Map<Path, String> versions = new HashMap<>();
    private Services services;
    private Instant loadingBegan = Instant.now();
    private boolean changed;

    ConfigWatcher(Scope global) {
        this.services = global.services();
        filesOf(global).forEach(this::add);
    }

    /** Whether files have changed and then stayed as they are for one poll, so that none is half written. */
    boolean hasSettledChange() {
        services.sources().forEach(this::add);
        Map<Path, String> before = Map.copyOf(versions);
        versions.replaceAll((file, _) -> versionOf(file));
        boolean changing = !versions.equals(before);
        boolean settled = changed && !changing;
        changed = changing;
        return settled;
    }

    void loading() {
        loadingBegan = Instant.now();
    }

    void loaded(Scope global) {
        services = global.services();
        Set<Path> files = filesOf(global);
        versions.keySet().retainAll(files);
        files.forEach(this::add);
    }

    /** The fix may lie in a file that never loaded, or in one that is still to be made. */
    void failed(Scope global, String report) {
        Set<Path> files = filesOf(global);
        FILE_AND_LINE.matcher(report).results().forEach(match -> files.addAll(existing(match.group(1))));
        for (Path file : files) {
            add(file);
            add(file.toAbsolutePath().resolveSibling("."));
        }
    }

    private static Set<Path> filesOf(Scope global) {
        Set<Path> files = new HashSet<>(global.services().sources());
        global.privilegedActions().stream()
                .filter(action -> action.kind() == PrivilegedAction.Kind.READ)
                .forEach(action -> files.add(action.path()));
        return files;
    }

    private static List<Path> existing(String name) {
        try {
            return Files.exists(Path.of(name)) ? List.of(Path.of(name)) : List.of();
        } catch (InvalidPathException _) {
            return List.of();
        }
    }

    /** We learn of a file only after it was loaded, and it may have changed in between. */
    private void add(Path file) {
        versions.computeIfAbsent(
                file, _ -> file.toFile().lastModified() > loadingBegan.toEpochMilli() ? "outdated" : versionOf(file));
    }

    private static String versionOf(Path file) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
            return attributes.lastModifiedTime() + " " + attributes.size() + " " + attributes.fileKey();
        } catch (IOException _) {
            return "absent";
        }
    }
}
