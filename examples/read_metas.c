/* Prints each frame's planned type, cost and mean motion.
 *
 *   cc read_metas.c -o read-metas $(pkg-config --cflags --libs gstcllookahead-1.0)
 *   ./read-metas input.mp4
 */
#include <gst/cllookahead/cllookahead.h>

static void print_frame(G_GNUC_UNUSED GstElement* sink, GstBuffer* buffer) {
  GstClLookaheadFrameInfo frame;
  GstClLookaheadBlockInfo blocks;
  if (!gst_buffer_get_cl_lookahead_frame_info(buffer, &frame) ||
      !gst_buffer_get_cl_lookahead_block_info(buffer, &blocks)) {
    return;
  }

  /* Vectors are in quarter pixels and point back to where the content was. */
  const guint count = blocks.columns * blocks.rows;
  double right = 0;
  double down = 0;
  for (guint i = 0; i < count; i++) {
    right -= blocks.motion[i].x / 4.0 / count;
    down -= blocks.motion[i].y / 4.0 / count;
  }

  g_print("%6" G_GUINT64_FORMAT " %-4s cost %9" G_GUINT64_FORMAT " right %+7.2f down %+7.2f%s\n",
          frame.frame_number, gst_cl_lookahead_frame_type_get_name(frame.frame_type), frame.cost,
          right, down, frame.scene_cut ? " cut" : "");
}

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 2) {
    g_printerr("usage: %s VIDEO\n", argv[0]);
    return 2;
  }

  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "filesrc name=source ! decodebin ! videoconvert ! cllookahead ! "
      "fakesink name=sink signal-handoffs=true",
      &error);
  if (error == NULL) {
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::location", argv[1], NULL);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_signal_connect(sink, "handoff", G_CALLBACK(print_frame), NULL);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) gst_message_parse_error(end, &error, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }

  if (error != NULL) g_printerr("%s: %s\n", argv[1], error->message);
  return error != NULL;
}
