package d2o.core.attachment;

/**
 * The file that a request is to run. A file handler finds it, and attaches it to the exchange for the handler that
 * runs it. All three parts are octets.
 *
 * @param name the part of the request's path that leads to the file
 * @param pathInfo the rest of that path; empty if there is none
 */
public record ScriptFile(String name, String fileName, String pathInfo) {}
