"""The measurements, by group. Each takes the bench and yields its rows."""

from benchmarks.speed.groups import (
    bus,
    crowds,
    detector,
    exporting,
    importing,
    live,
    page,
    pose,
    reading,
    realsense,
    recording,
    scaling,
    start_up,
    training,
    webcam,
)

GROUPS = {
    "start-up": (start_up.imports, start_up.first_frames, start_up.first_poses_in_a_video),
    "reading": (reading.pose_files, reading.videos, reading.models),
    "pose": (pose.bundled_model, pose.paper_size_model, pose.stages, pose.slow_frames),
    "crowds": (crowds.one_source, crowds.several_sources),
    "bus": (bus.frames, bus.feed),
    "detector": (detector.trajectories, detector.detection),
    "webcam": (webcam.mannequins, webcam.real_people),
    "realsense": (realsense.recordings,),
    "live": (live.both_models,),
    "page": (page.opening, page.serving),
    "training": (
        training.few_takes,
        training.cross_validation,
        training.pose_model,
        training.video_model,
    ),
    "import": (importing.openpose, importing.kinect),
    "export": (exporting.tables, exporting.films),
    "recording": (recording.poses, recording.pictures, recording.takes),
    "scaling": (
        scaling.pose_streams,
        scaling.pose_training,
        scaling.video_streams,
        scaling.video_training,
    ),
}
