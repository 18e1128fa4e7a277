package d2o.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import d2o.core.Handler;
import d2o.core.settings.Setting;
import io.netty.util.AsciiString;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What file extensions mean, and what is known of each content type. Immutable. Extensions have no dot. */
public final class MimeTypes {
    public static final Setting<MimeTypes> SETTING = Setting.withDefault(builtIn());

    public sealed interface Meaning {}

    /** The file is content to send. */
    public record Type(AsciiString name, boolean compressible, boolean highestPriority) implements Meaning {
        /** With the attributes that the name suggests. */
        public static Type of(String name) {
            String essence = essence(name);
            boolean script = essence.endsWith("javascript") || essence.endsWith("ecmascript");
            boolean text = essence.startsWith("text/") || essence.endsWith("json") || isXml(essence);
            return new Type(AsciiString.cached(name), script || text, script || essence.equals("text/css"));
        }

        private static boolean isXml(String essence) {
            return essence.endsWith("/xml") || essence.endsWith("+xml");
        }
    }

    /** The file is a script for this handler to run. */
    public record Executable(Handler handler) implements Meaning {}

    private final Map<String, Meaning> byExtension;
    private final Map<String, Type> byEssence;
    private final Meaning fallback;
    private final boolean hasExecutables;

    private MimeTypes(Map<String, Meaning> byExtension, Map<String, Type> byEssence, Meaning fallback) {
        this.byExtension = byExtension;
        this.byEssence = byEssence;
        this.fallback = fallback;
        this.hasExecutables =
                fallback instanceof Executable || byExtension.values().stream().anyMatch(Executable.class::isInstance);
    }

    public Meaning forFile(String path) {
        int dot = path.lastIndexOf('.');
        if (dot <= path.lastIndexOf('/')) return fallback;
        return byExtension.getOrDefault(path.substring(dot + 1).toLowerCase(Locale.ROOT), fallback);
    }

    /** @param contentType a header's value, parameters and all */
    public boolean isCompressible(@Nullable String contentType) {
        return contentType != null && describe(contentType).compressible();
    }

    /** Whether content of this type blocks the rendering of a page, as CSS and JavaScript do. */
    public boolean isHighestPriority(@Nullable String contentType) {
        return contentType != null && describe(contentType).highestPriority();
    }

    public boolean hasExecutables() {
        return hasExecutables;
    }

    public MimeTypes with(List<String> extensions, Meaning meaning) {
        Map<String, Meaning> meanings = new HashMap<>(byExtension);
        extensions.forEach(extension -> meanings.put(extension.toLowerCase(Locale.ROOT), meaning));
        Map<String, Type> types = new HashMap<>(byEssence);
        if (meaning instanceof Type type) types.put(essence(type.name().toString()), type);
        return new MimeTypes(meanings, types, fallback);
    }

    public MimeTypes without(List<String> extensions) {
        Map<String, Meaning> meanings = new HashMap<>(byExtension);
        extensions.forEach(extension -> meanings.remove(extension.toLowerCase(Locale.ROOT)));
        return new MimeTypes(meanings, byEssence, fallback);
    }

    /** Keeps the meaning of unknown extensions, and that of scripts, whose source would otherwise be sent. */
    public MimeTypes emptied() {
        Map<String, Meaning> scripts = new HashMap<>(byExtension);
        scripts.values().removeIf(Type.class::isInstance);
        return new MimeTypes(scripts, Map.of(), fallback);
    }

    public MimeTypes withFallback(Meaning meaning) {
        return new MimeTypes(byExtension, byEssence, meaning);
    }

    private Type describe(String contentType) {
        Type known = byEssence.get(essence(contentType));
        return known == null ? Type.of(contentType) : known;
    }

    /** The type without its parameters. */
    private static String essence(String contentType) {
        int semicolon = contentType.indexOf(';');
        String bare = semicolon < 0 ? contentType : contentType.substring(0, semicolon);
        return bare.strip().toLowerCase(Locale.ROOT);
    }

    private static MimeTypes builtIn() {
        Map<String, Meaning> meanings = new HashMap<>();
        Map<String, Type> types = new HashMap<>();
        try (InputStream in = requireNonNull(MimeTypes.class.getResourceAsStream("mime.types"))) {
            for (String line : new String(in.readAllBytes(), UTF_8).lines().toList()) {
                String[] words = line.split(" ", -1);
                Type type = Type.of(words[0]);
                types.put(words[0], type);
                for (int i = 1; i < words.length; i++) meanings.put(words[i], type);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new MimeTypes(meanings, types, Type.of("application/octet-stream"));
    }
}
