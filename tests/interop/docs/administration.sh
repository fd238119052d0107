usual
minidfs -mkdir -p /data /user/ann
minidfs -put a.txt /data
