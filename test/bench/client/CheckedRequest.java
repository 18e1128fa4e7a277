package bench.client;

/**
 * A request, with the content of the one 200 that is right for it. Text has one character per byte.
 *
 * @param upload makes it a POST, unless it is empty
 */
public record CheckedRequest(String target, String upload, String expected) {
    public static CheckedRequest get(String target, String expected) {
        return new CheckedRequest(target, "", expected);
    }

    String method() {
        return upload.isEmpty() ? "GET" : "POST";
    }

    void check(int status, String content) {
        if (status == 200 && content.equals(expected)) return;
        throw new IllegalStateException("a wrong reply to %s %s: expected \"%.200s\", got %d \"%.200s\""
                .formatted(method(), target, expected, status, content));
    }
}
