/** What a handler's response can ask of the server: pushes, early hints and internal redirects. */
@NullMarked
package d2o.core.response;

import org.jspecify.annotations.NullMarked;
