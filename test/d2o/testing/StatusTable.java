package d2o.testing;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.util.List;

/** One table of the status page. */
public record StatusTable(JsonObject json) {
    /** Where the tables are, on a server with its status page at {@code /status}. */
    public static final String PATH = "/status/json?show=live";

    /** @param page what {@link #PATH} answered */
    public static StatusTable in(String page, String key) {
        return new StatusTable(JsonParser.parseString(page).getAsJsonObject().getAsJsonArray("tables").asList().stream()
                .map(JsonElement::getAsJsonObject)
                .filter(table -> table.get("key").getAsString().equals(key))
                .findFirst()
                .orElseThrow());
    }

    /** A cell for each row. */
    public List<String> column(String title) {
        int index = json.getAsJsonArray("columns").asList().indexOf(new JsonPrimitive(title));
        return json.getAsJsonArray("rows").asList().stream()
                .map(row -> row.getAsJsonArray().get(index).getAsString())
                .toList();
    }
}
