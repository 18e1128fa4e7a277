package d2o.ruby.runtime;

import d2o.ruby.isolation.FramePatch;
import d2o.ruby.patch.ClassPatch;
import d2o.ruby.patch.HashPatch;
import d2o.ruby.strings.StringPatch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The classes of JRuby that d2o changes. */
final class JRubyPatches {
    private static final List<ClassPatch> PATCHES = List.of(StringPatch.PATCH, HashPatch.PATCH);

    private JRubyPatches() {}

    /** Writes them into a folder, for the launcher's jar, which comes before JRuby's. */
    static void main(String[] arguments) throws IOException {
        FramePatch.writeTo(Path.of(arguments[0]));
        for (ClassPatch patch : PATCHES) patch.writeTo(Path.of(arguments[0]));
    }

    /** For the JVMs that do not have that jar. */
    static void install() {
        PATCHES.forEach(ClassPatch::install);
        FramePatch.install();
    }
}
