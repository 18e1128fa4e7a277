/** WebSocket frames and sessions, over an upgraded exchange. */
@NullMarked
package d2o.protocol.websocket;

import org.jspecify.annotations.NullMarked;
