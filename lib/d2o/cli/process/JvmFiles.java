package d2o.cli.process;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.File;
import java.io.IOException;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.jar.JarFile;
import java.util.stream.Stream;

/**
 * The JVM opens its own files at first use. They may lie where only root can look, such as {@code /root/.m2}, so they
 * are opened before the server gives up root.
 */
final class JvmFiles {
    private static final String CLASS = ".class";

    private JvmFiles() {}

    static void keepUsableBy(int uid) throws IOException {
        openJars();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) loadClassesIn(Path.of(entry));
        }
        handOverJRubysTemporaryFolder(uid);
    }

    /** The class loader keeps each jar open once it has searched it. Resource URLs have a cache of their own. */
    private static void openJars() throws IOException {
        for (URL manifest : Collections.list(ClassLoader.getSystemResources(JarFile.MANIFEST_NAME))) {
            if (manifest.openConnection() instanceof JarURLConnection jar) jar.connect();
        }
    }

    /** A folder cannot be kept open. Only a build that is run in place has one. */
    private static void loadClassesIn(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            files.map(file -> folder.relativize(file).toString())
                    .filter(name -> name.endsWith(CLASS))
                    .map(name ->
                            name.substring(0, name.length() - CLASS.length()).replace(File.separatorChar, '.'))
                    .forEach(name ->
                            Class.forName(ClassLoader.getSystemClassLoader().getUnnamedModule(), name));
        }
    }

    /** JRuby unpacks the jars of its standard library there, whenever a script first requires one. */
    private static void handOverJRubysTemporaryFolder(int uid) throws IOException {
        Path folder = Path.of(
                System.getProperty("java.io.tmpdir"),
                "jruby-" + ProcessHandle.current().pid());
        if (Files.isDirectory(folder, NOFOLLOW_LINKS)) Files.setAttribute(folder, "unix:uid", uid, NOFOLLOW_LINKS);
    }
}
