"""USB cameras and video files, and the overhead tracker."""
