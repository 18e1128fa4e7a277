package d2o.handler.file;

import d2o.config.Node;
import d2o.http.Octets;
import d2o.http.Target;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;

/** Converts between octets and paths by way of file URIs, the only route that does not depend on the JVM's locale. */
final class FileNames {
    private FileNames() {}

    /** The absolute name that a directive gives, with no final slash. */
    static String configured(Node node) {
        String name = Octets.of(node.text());
        if (name.isEmpty() || name.indexOf(0) >= 0) throw node.expected("a path");
        return withoutDotDot(absolute(name)).replaceFirst("/+$", "");
    }

    /**
     * php-fpm refuses a name with {@code ..} in it. Only the part up to the last one is resolved, so that a symbolic
     * link after it can still be switched while the server runs.
     */
    private static String withoutDotDot(String name) {
        int last = (name + "/").lastIndexOf("/../");
        if (last < 0) return name;
        int end = last + "/..".length();
        Path start = toPath(name.substring(0, end));
        try {
            start = start.toRealPath();
        } catch (IOException _) {
            start = start.normalize(); // It may be made later.
        }
        return Target.join(of(start), name.substring(end));
    }

    static String absolute(String name) {
        return name.startsWith("/") ? name : Target.join(of(Path.of("")), name);
    }

    /** The absolute name of {@code path}. That of a directory ends with a slash. */
    static String of(Path path) {
        return Target.of(path.toUri().getRawPath()).path();
    }

    static Path toPath(String absoluteName) {
        for (int i = 0; i < absoluteName.length(); i++) {
            if (absoluteName.charAt(i) >= 0x80) return Path.of(URI.create("file://" + Target.escape(absoluteName)));
        }
        return Path.of(absoluteName);
    }
}
