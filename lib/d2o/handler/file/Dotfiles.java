package d2o.handler.file;

/** Names that start with a dot. Tools leave such files in document roots, and they often hold secrets. */
final class Dotfiles {
    /** RFC 8615 reserves it for what is meant to be fetched. */
    private static final String PUBLIC = ".well-known";

    private Dotfiles() {}

    /** Whether any segment of a normalised path is such a name. */
    static boolean areIn(String path) {
        for (int dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
            if (dot > 0 && path.charAt(dot - 1) != '/') continue;
            int end = dot + PUBLIC.length();
            boolean isPublic = path.startsWith(PUBLIC, dot) && (end == path.length() || path.charAt(end) == '/');
            if (!isPublic) return true;
        }
        return false;
    }
}
